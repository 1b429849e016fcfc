"""Turn a QuestionForm's content into HTML that is safe on the worker site's own pages.

Nothing of the requester's markup is passed through: it is parsed, and written anew from a list of
harmless tags and attributes.
"""

import re
from html.entities import name2codepoint
from xml.etree.ElementTree import Element

from markupsafe import Markup, escape

from mturk_pipeline.market.questions.documents import (
    QuestionError,
    allow_only,
    malformed,
    optional,
    parse_tree,
    required,
    required_text,
    text_of,
)

CONTENT_TAGS = ("Title", "Text", "List", "Binary", "EmbeddedBinary", "FormattedContent")
PLAIN_TAGS = (
    "b big blockquote br caption center cite code col colgroup dd del dl dt em h1 h2 h3 h4 h5 h6 "
    "hr i ins li p pre q s small strong sub sup table tbody tfoot thead tr tt u ul"
)
ATTRIBUTES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(PLAIN_TAGS.split(), ()),
    "a": ("href",),
    "font": ("color", "face", "size"),
    "img": ("src", "alt", "width", "height"),
    "ol": ("start", "type"),
    "td": ("colspan", "rowspan"),
    "th": ("colspan", "rowspan", "scope"),
}
COMMON_ATTRIBUTES = ("align", "border", "cellpadding", "dir", "lang", "title", "valign")
EMPTY_TAGS = {"br", "col", "hr", "img"}
WEB_ADDRESS = re.compile(r"https?://[^\s/]", re.IGNORECASE)
OWN_MEDIA = re.compile(r"/media/[\w-]+(\.\w+)?")


def content_html(parent: Element) -> Markup:
    """The content of an `Overview` or a `QuestionContent`."""
    allow_only(parent, *CONTENT_TAGS)
    return Markup("\n").join(map(_block, parent))


def label_html(element: Element) -> Markup:
    """The `Text`, `FormattedContent` or `Binary` beside a selection."""
    return escape(text_of(element)) if element.tag == "Text" else _block(element)


def _block(element: Element) -> Markup:
    match element.tag:
        case "Title":
            return Markup("<h2>{}</h2>").format(text_of(element))
        case "Text":
            return Markup("<p>{}</p>").format(text_of(element))
        case "List":
            allow_only(element, "ListItem")
            items = (Markup("<li>{}</li>").format(text_of(item)) for item in element)
            return Markup("<ul>{}</ul>").format(Markup().join(items))
        case "FormattedContent":
            return _formatted(text_of(element))
        case _:
            return _media(element)


def _media(element: Element) -> Markup:
    url = required_text(element, "DataURL")
    if not _is_media_address(url):
        raise malformed("DataURL must be an http:// or https:// address.")
    mime_tag = "MimeType" if element.tag == "Binary" else "EmbeddedMimeType"
    kind = required_text(required(element, mime_tag), "Type")
    shapes = {
        "image": '<img src="{0}" alt="{1}" referrerpolicy="no-referrer">',
        "audio": '<audio controls src="{0}" aria-label="{1}"></audio>',
        "video": '<video controls src="{0}" aria-label="{1}"></video>',
    }
    if kind not in shapes:
        raise malformed(f"The Type of {element.tag} must be image, audio or video.")
    return Markup(shapes[kind]).format(url, text_of(optional(element, "AltText")) or kind)


def _is_media_address(url: str) -> bool:
    return bool(WEB_ADDRESS.match(url) or OWN_MEDIA.fullmatch(url))


def _formatted(xhtml: str) -> Markup:
    numbered = re.sub(r"&(\w+);", _numeric_reference, xhtml)
    return _inside(parse_tree(f"<content>{numbered}</content>", "XHTMLParseError"))


def _numeric_reference(match: re.Match[str]) -> str:
    """XHTML has names such as `&nbsp;`, which XML alone does not know."""
    codepoint = name2codepoint.get(match[1])
    return f"&#{codepoint};" if codepoint else match[0]


def _inside(parent: Element) -> Markup:
    children = (_tag(child) + (child.tail or "") for child in parent)
    return escape(parent.text or "") + Markup().join(children)


def _tag(element: Element) -> Markup:
    tag = element.tag.rpartition("}")[2].lower()
    if tag not in ATTRIBUTES:
        raise _bad_xhtml(f"FormattedContent cannot hold <{tag}>. Use an HTMLQuestion for that.")
    attributes = Markup().join(
        Markup(' {}="{}"').format(*pair) for pair in _attributes(tag, element).items()
    )
    opening = Markup("<{}{}>").format(tag, attributes)
    closing = "" if tag in EMPTY_TAGS else Markup("</{}>").format(tag)
    return opening + _inside(element) + closing


def _attributes(tag: str, element: Element) -> dict[str, str]:
    allowed = ATTRIBUTES[tag] + COMMON_ATTRIBUTES
    kept = {name: value.strip() for name, value in element.items() if name in allowed}
    if "src" in kept and not _is_media_address(kept["src"]):
        raise _bad_xhtml("An image's src must be an http:// or https:// address.")
    if "href" in kept:
        if not (WEB_ADDRESS.match(kept["href"]) or kept["href"].startswith("mailto:")):
            raise _bad_xhtml("A link's href must be an http://, https:// or mailto: address.")
        kept |= {"target": "_blank", "rel": "noopener noreferrer"}  # the form stays open
    if tag == "img":
        kept = {"alt": "image", **kept, "referrerpolicy": "no-referrer"}
    return kept


def _bad_xhtml(details: str) -> QuestionError:
    return malformed(details, "XHTMLParseError")
