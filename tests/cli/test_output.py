from mturk_pipeline.cli.output import print_table, say_notes


def test_a_strangers_words_cannot_steer_the_terminal(capsys):
    print_table([["a\x1b[2Jb"]])
    say_notes(["a\x1b[2Jb\nc"])
    assert tuple(capsys.readouterr()) == ("a [2Jb\n", "Note: a [2Jb\nc\n")
