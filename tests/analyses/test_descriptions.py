import pytest

from survtrack.analyses.contents import ANALYSES


@pytest.mark.parametrize("analysis", ANALYSES.values())
def test_an_analysis_describes_itself_and_its_options_for_the_manual(analysis):
    assert analysis.__doc__
    assert [name for name, field in analysis.model_fields.items() if not field.description] == []
