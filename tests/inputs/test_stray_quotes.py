"""The smallest loss that stray quotes can cause."""

from tests.helpers import refusal


def test_two_stray_quotes_never_merge_just_two_rows():
    text = 'label,score,note\n0,0.4,n\n1,0.9,"a\n1,0.3,b"\n0,0.1,n\n'
    assert refusal("auc", "-", stdin=text)["code"] == "unclosed_quote"
