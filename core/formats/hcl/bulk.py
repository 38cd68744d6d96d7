"""Keep a large file from costing the parsers more than a real job does.

A rough scan tells strings, heredocs and comments from the code around them. It never judges syntax.
"""

import re

MOST_CODE = 500_000
_LONG_HEREDOC = 20_000
# Every branch matches to the end of what it has begun, closed or not, so the scan is linear.
# What matches a `code_` group counts as code: random bytes soon hold a `#`, or a quote.
_TEXT = re.compile(
    rb"""
      ^[ \t]*+ (?: (?:\#|//)[^\n]*+ | /\*(?s:.*?)(?:\*/|(?P<code_unclosed_comment>\Z)) )
    | (?P<code_with_comment> (?:\#|//)[^\n]*+ | /\*(?s:.*?)(?:\*/|\Z) )
    | <<-?(?P<mark>[\w-]++)\r?\n (?:[^\n]*+\n)*?
        (?: [ \t]*+(?P=mark)[ \t]*+(?=\r?$) | [^\n]*+(?P<code_unclosed_heredoc>\Z) )
    | " (?: [^"\\$\n]++ | \\. | \$\{(?:[^"{}\n]++|"(?:[^"\\\n]++|\\.)*+")*+\} | \$ )*+
        (?: " | (?P<code_unclosed_string>) )
    """,
    re.VERBOSE | re.MULTILINE,
)
_LONE_MARK = re.compile(rb"[$%](?<![\\$%].)(?![$%{])")
_STAND_INS = {b"$": b"@", b"%": b"+"}


def has_too_much_code(content: bytes) -> bool:
    """Whether more than `MOST_CODE` characters, white space aside, stand outside its texts."""
    left = len(content.translate(None, b" \t\r\n"))
    for text in _TEXT.finditer(content) if left > MOST_CODE else ():
        if _is_text(text):
            left -= max(len(text[0].translate(None, b" \t\r\n")) - len(b'""'), 0)
    return left > MOST_CODE


def lightened(content: bytes) -> bytes:
    """The same syntax on the same lines, for HashiCorp's parser.

    That splits a text at each line end, `$` and `%`, and joins the pieces in quadratic time. The
    marks' stand-ins are as valid as they are in code, and plain in a text.
    """

    def emptied(text: re.Match[bytes]) -> bytes:
        whole = text[0]
        is_long = text["mark"] and len(whole) > _LONG_HEREDOC and _is_text(text)
        if not is_long or b"${" in whole or b"%{" in whole:
            return whole
        return b"<<_\n_" + b"\n" * (whole.count(b"\n") - 1)

    content = _LONE_MARK.sub(lambda mark: _STAND_INS[mark[0]], content)
    return _TEXT.sub(emptied, content) if len(content) > _LONG_HEREDOC else content


def _is_text(match: re.Match[bytes]) -> bool:
    return not (match.lastgroup or "").startswith("code_")
