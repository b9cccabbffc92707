"""Finds where a page first uses each term of the glossary."""

import re

# These are everyday words too, so no pattern can tell where they are meant as terms.
EVERYDAY = {"area", "change", "edit"}
# Code, headings, comments, and links to elsewhere.
NO_PROSE = r"^```.*?^```|`[^`]*`|^#[^\n]*|<!--.*?-->|\[[^]]*\]\((?![\w/]*glossary\.md#)[^)]*\)|(?<=\])\([^)]*\)"


def first_uses(page, glossary):
    """The match in `page` for each anchor of `glossary`."""
    terms = sorted((term.lower() for term in re.findall(r"^### (.*)", glossary, re.MULTILINE)), key=len, reverse=True)
    forms = (term.replace(" ", r"\s").replace("summary", "summar(?:y|ies)") for term in terms)
    # An Atom feed, an S3 bucket and JOSM's remote control are not ours.
    pattern = (
        r"(?<!Atom )(?<!S3 )(?<![\w-])(?:" + "|".join(f"({form})" for form in forms) + r")(?:e?s)?(?![\w-]|\sControl)"
    )
    prose = re.sub(NO_PROSE, lambda found: "." * len(found[0]), page, flags=re.MULTILINE | re.DOTALL)
    uses = {}
    for found in re.finditer(pattern, prose, re.IGNORECASE):
        term = terms[found.lastindex - 1]
        if term not in EVERYDAY:
            uses.setdefault(term.replace(" ", "-"), found)
    return uses
