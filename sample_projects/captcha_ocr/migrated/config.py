ALPHABET = '23456789abcdefgh'  # ids start at 1
HEIGHT = 4
WIDTH = 10
BATCH_SIZE = 3
RECORD_FILE = 'captcha.tfrecords'
