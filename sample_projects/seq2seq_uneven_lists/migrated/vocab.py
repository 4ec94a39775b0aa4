PAD, GO, EOS = 0, 1, 2


class Vocab(object):
  """Gives each new word the next id."""

  def __init__(self):
    self.words = ["<pad>", "<go>", "<eos>"]

  def index(self, word):
    if word not in self.words:
      self.words.append(word)
    return self.words.index(word)

  def decode(self, ids):
    return " ".join(self.words[i] for i in ids)
