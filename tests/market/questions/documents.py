"""Short ways to write the protocol's documents."""

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
VERSIONS = {"HTMLQuestion": "2011-11-11", "ExternalQuestion": "2006-07-14"}


def tag(name, *inside):
    return f"<{name}>{''.join(map(str, inside))}</{name}>"


def document(root, *inside, version=None):
    version = version or VERSIONS.get(root, "2005-10-01")
    return f'<{root} xmlns="{SCHEMAS}/{version}/{root}.xsd">{"".join(inside)}</{root}>'


def question(identifier, answer, *, content="<Text>Which?</Text>", required=True):
    return tag(
        "Question",
        tag("QuestionIdentifier", identifier),
        tag("IsRequired", str(required).lower()),
        tag("QuestionContent", content),
        tag("AnswerSpecification", answer),
    )


def free_text(constraints="", more=""):
    return tag("FreeTextAnswer", tag("Constraints", constraints), more)


def selection(*identifiers, settings="", other=""):
    choices = (
        tag("Selection", tag("SelectionIdentifier", each), tag("Text", each.upper()))
        for each in identifiers
    )
    return tag("SelectionAnswer", settings, tag("Selections", *choices, other))


def counts(least, most):
    return tag("MinSelectionCount", least) + tag("MaxSelectionCount", most)


def formatted(xhtml):
    return tag("FormattedContent", f"<![CDATA[{xhtml}]]>")


def form(*parts):
    return document("QuestionForm", *parts)
