"""Where the Label Studio backend finds a task's text."""

import pytest

from tutelage import InputError
from tutelage.questions import Choice
from tutelage.web.serving.labelling_config import LabellingConfig


def config(tag):
    xml = f'<View><{tag} name="shown"/><Choices name="label" toName="shown"><Choice value="a"/></Choices></View>'
    return LabellingConfig(xml, [Choice("label", ("a", "b"))], "text")


@pytest.mark.parametrize(
    ("value", "data", "text"),
    [
        ("$doc.body", {"doc": {"body": "late", "id": 7}, "text": "other"}, "late"),
        ("$doc.body", {"doc.body": "late", "doc": {"body": "other"}}, "late"),
        ("$doc.parts[1].body", {"doc": {"parts": [{"body": "other"}, {"body": "late"}]}}, "late"),
        ("Subject: $title. $doc.body", {"title": "Late", "doc": {"body": "again"}}, "Late\n\nagain"),
    ],
)
def test_a_path_is_followed(value, data, text):
    assert config(f'Text value="{value}"').text_of(data) == text


def test_a_path_that_leads_nowhere_is_refused():
    with pytest.raises(InputError, match=r"no 'doc\.body'"):
        config('Text value="$doc.body"').text_of({"doc": {"title": "late"}})


@pytest.mark.parametrize("tag", ['Text valueType="url"', 'HyperText valueType="URL"', "Image"])
def test_an_address_in_place_of_a_text_is_refused(tag):
    with pytest.raises(InputError, match="fetches nothing"):
        config(f'{tag} value="$link"')
