from sdl.sql.rules.registry import INDEX, all_rules
from tests.sql.function_list import PAGE, index, page


def test_generated_files_are_current():
    advice = "run python -m tests.sql.function_list"
    assert PAGE.read_text(encoding="utf-8") == page(), advice
    assert INDEX.read_text(encoding="utf-8") == index(), advice


def test_all_overloads_of_a_name_share_a_module():
    """Only one module is loaded for a name."""
    assert [name for name, rules in all_rules().items() if len({rule.module for rule in rules}) > 1] == []
