import shutil
from textwrap import dedent

from tests.sessions.runner import migrate_program

PROGRAM = """
    import os
    from tensorflow.contrib import learn

    def show(processor):
        ids = np.array(list(processor.transform(["the cat sat on the NEW café mat", "", "b a"])))
        print(ids.dtype, ids.tolist(), list(processor.reverse(ids)), len(processor.vocabulary_))
        print(sorted(processor.vocabulary_._mapping.items()), sorted(processor.vocabulary_._freq.items()))

    TEXTS = ["the cat's café HTTPServer NASA CamelCase x-ray", "b a the cat, b a 12 café", "the mat"]
"""


def test_ids_of_words_and_bytes(same_on_both):
    migration = same_on_both(f"""{PROGRAM}
    for frequency in 0, 1:
        processor = learn.preprocessing.VocabularyProcessor(5, min_frequency=frequency)
        print([ids.tolist() for ids in processor.fit_transform(TEXTS)])
        show(processor)
    known = learn.preprocessing.CategoricalVocabulary("?")
    known.add("cat", 3)
    split = lambda texts: (text.split() for text in texts)
    show(learn.preprocessing.VocabularyProcessor(3, vocabulary=known, tokenizer_fn=split))
    raw = learn.preprocessing.ByteProcessor(4)
    rows = list(raw.fit_transform(["café", "é", b"abcdef"]))
    print([row.tolist() for row in rows], rows[0].dtype, list(raw.reverse(rows)))
    """)
    assert migration.exit_status == 0


def test_each_side_reads_the_files_of_the_other(tmp_path, real_tensorflows):
    program = "import numpy as np\n" + dedent(f"""{PROGRAM}
    if not os.path.exists("vocab"):
        learn.preprocessing.VocabularyProcessor(np.int64(5), 1).fit(TEXTS).save("vocab")
    show(learn.preprocessing.VocabularyProcessor.restore("vocab"))
    """)
    files, old, new = {"main.py": program}, tmp_path / "original", tmp_path / "migrated"
    migrate_program(tmp_path, files)
    runs = [real_tensorflows.run_original(old, files), real_tensorflows.run_migrated(new)]
    for source, target in (old, tmp_path), (new, old), (tmp_path, new):
        shutil.move(source / "vocab", target / "vocab")
    runs += [real_tensorflows.run_original(old, files), real_tensorflows.run_migrated(new)]
    assert [run.error for run in runs] == [None] * 4
    assert len({run.output for run in runs}) == 1 and "café" in runs[0].output
