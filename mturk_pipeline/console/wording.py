"""The API's messages name commands, options and keys. The console names its pages and fields."""

import re

# Whole phrases, since a quoted word alone may be a user's label.
PHRASES = {
    # The state of a campaign
    "'export' gives": "The Results page gives",
    "'run' resumes": "“Start” resumes",
    "'resume' ends": "“Resume” ends",
    "at the next 'run'": "at the next start",
    "a note in 'status'": "a note on the Overview page",
    "'status' says why": "The Overview page says why",
    "'status' shows": "The Overview page shows",
    "No daemon is polling this campaign": "This campaign is not running",
    " If a daemon is running, its log says what is wrong.": "",
    "Start it with 'run' or 'import'": "Start it on the Overview page",
    "'stop' the campaign and then change 'name'": "stop this campaign and make a new one",
    "Use 'stop' on that campaign first, or name its file in the same 'run'": "Stop that one first",
    "Stop it, or name all the campaigns in one 'run' command": "Stop that one first",
    "run 'stop' again": "press “Stop” again",
    "Wait for `stop` to end": "Wait until it has stopped",
    "then `run` or `stop` again": "then press “Start” or “Stop” again",
    # Settings
    "aise 'budget'": "aise the budget",
    "A 'hit.reward' of": "A “Pay for a HIT” of",
    "lower 'policy.max_votes'": "lower “Votes at most”",
    "(and 'policy.min_votes')": "(and “Votes at first”)",
    "'check' names": "The Check page names",
    "`check` names": "The Check page names",
    "`mturk-pipeline check` names": "The Check page names",
    "`check` says why": "The Check page says why",
    "`controls` writes a sample of the items for you to label": "Label some on the Controls page",
    "Look at them with `preview`": "Look at them on the Settings page",
    "`items --replacements` lists them": "Each is shown by a word in brackets",
    "`items` shows": "The Items page shows",
    # A new campaign
    "Give --controls that have them, or --label once for each": "Write them under “Labels”",
    "add --task rank": "choose “Put in order”",
    "start again with --task score": "choose “Give a score”",
    "Rename one, or say which it is.": "Give one that header.",
    "Rename one, or name it in the campaign as `columns: {text: HEADER}`": (
        "Put the texts in a column with the header 'text'"
    ),
    "--workers is": "The number of colleagues is",
    ", or name this one with --text-column": "",
    "Name yours with --label-column": "Give yours the header 'label'",
    "Give their folder as --items, with --label for each label, and then import this": (
        "Upload the images themselves"
    ),
    ", or let `init --items FOLDER` do so": "",
    # Workers
    "'workers' shows their records, and restores one with --restore": (
        "The Workers page shows their records, and restores one"
    ),
    "'workers --exclude' keeps a worker out": "“Exclude”, on a worker's page, keeps them out",
    "the list that 'workers' prints": "the Workers page",
    "`market workers`": "the Workers page",
    "`market owed`": "The Workers page",
    "`market payouts`": "The worker's page",
    "add --again": "tick that you mean to repeat it",
    "Run `prolific resolve` with --paid": "Press “Paid”",
    "run `prolific resolve` with --paid": "press “Paid”",
    "run `prolific resolve` with --unpaid (or else --paid)": "press “Not paid” (or else “Paid”)",
    "or --unpaid for": "or “Not paid” for",
    # Results
    "--include-disputed": "“Add disputed and unsettled items”",
    "--min-confidence": "“Votes that count”",
    "Name another with --task": "Choose another question",
    "Name one with --task": "Choose a question",
    "--task gives": "“Question” gives",
    ", or leave out --by-document": "",
    "--any": "“A label of which one sentence decides”",
    "Leave out --format": "Choose “A plain table”",
    "Add --model embedding": "Choose “A pretrained encoder”",
    " Give --by a column with fewer.": "",
    " Leave out --encoder, or name one for text.": "",
    "more with `run`": "more votes",
    ", or take some in with `import`": "",
    "the labels from `export`": "the exported labels",
    "`estimate` is for": "estimates are for",
    "`run` buys more votes, and `disputed` lists": "“Start” buys more votes, and Review shows",
    "`disputed` and `decide` bring in": "The Review page settles",
    "`audit` draws such a sample": "“Audit sample”, on the Review page, draws one",
    "`audit` measures": "An audit measures",
    "a random sample with `audit`": "the audit sample on the Review page",
}
_ANY_PHRASE = re.compile("|".join(map(re.escape, PHRASES)))
_AUDIT_COMMAND = re.compile(r"`audit --size \d+`")
_CLEARING = re.compile(r"list (its id|['\"].*['\"]) under identifiers_ok")


def reworded(message: str) -> str:
    message = _AUDIT_COMMAND.sub("“Audit sample”, on the Review page,", message)
    message = _CLEARING.sub("release it on its page among the held items", message)
    return _ANY_PHRASE.sub(lambda found: PHRASES[found[0]], message)
