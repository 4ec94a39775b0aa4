import shutil

import pytest


def test_wav_spectrogram_and_mfcc(same_on_both):
    same_on_both("""
        from tensorflow.contrib.framework.python.ops import audio_ops as contrib_audio
        wav = contrib_audio.encode_wav(probe.values("sound", 300, 1), 16000)
        decoded = contrib_audio.decode_wav(wav, desired_channels=1, desired_samples=320)
        spectrogram = contrib_audio.audio_spectrogram(decoded.audio, 128, stride=64, magnitude_squared=True)
        features = contrib_audio.mfcc(spectrogram, decoded.sample_rate, 7000, dct_coefficient_count=5)
        probe.report([decoded, spectrogram, features])
    """)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_ffmpeg(same_on_both):
    same_on_both("""
        from tensorflow.contrib import ffmpeg
        wav = ffmpeg.encode_audio(probe.values("sound", 200, 2) * 2, "wav", samples_per_second=8000)
        sounds = [
            ffmpeg.decode_audio(wav, "wav", 8000, 2),
            ffmpeg.decode_audio(wav, file_format="WAV", samples_per_second=4000, channel_count=1, stream="0"),
            ffmpeg.decode_audio(b"not a sound", "mp3", 8000, 1),
        ]
        probe.report([tf.io.decode_raw(wav, tf.uint8), [sound * 32768 for sound in sounds]])
    """)
