"""List Great Expectations' names, so that a typo is caught without importing the library."""

from collections.abc import Iterable

from etl.errors import ProjectError, suggest
from etl.project.nodes import Node

_FAMILIES = {
    "expect_column_distinct_values_to_": "be_in_set contain_set equal_set",
    "expect_column_pair_values_": "a_to_be_greater_than_b to_be_equal to_be_in_set",
    "expect_column_values_to_be_": """between dateutil_parseable decreasing in_set in_type_list increasing
        json_parseable null of_type unique""",
    "expect_column_values_to_match_": (
        "json_schema like_pattern like_pattern_list regex regex_list strftime_format"
    ),
    "expect_column_values_to_not_": """be_in_set be_null be_outliers match_like_pattern
        match_like_pattern_list match_regex match_regex_list""",
    "expect_column_": """kl_divergence_to_be_less_than max_to_be_between mean_to_be_between
        median_to_be_between min_to_be_between most_common_value_to_be_in_set
        proportion_of_non_null_values_to_be_between proportion_of_unique_values_to_be_between
        quantile_values_to_be_between stdev_to_be_between sum_to_be_between to_exist type_to_be
        unique_value_count_to_be_between value_lengths_to_be_between value_lengths_to_equal
        value_z_scores_to_be_less_than""",
    "expect_table_": """column_count_to_be_between column_count_to_equal columns_to_match_ordered_list
        columns_to_match_set row_count_to_be_between row_count_to_equal row_count_to_equal_other_table""",
    "expect_": """compound_columns_to_be_unique multicolumn_sum_to_equal multicolumn_values_to_be_equal
        query_results_to_match_comparison select_column_values_to_be_unique_within_record""",
    "": "unexpected_rows_expectation",
}
EXPECTATIONS = frozenset(start + end for start, ends in _FAMILIES.items() for end in ends.split())


def check_names(checks: Iterable[Node], custom: Iterable[str]) -> None:
    known = EXPECTATIONS.union(custom)
    for check in checks:
        if check.is_expectation and check.test_name not in known:
            cause = f"unknown expectation `{check.test_name}`"
            otherwise = "use a name from Great Expectations, or define your own in udfs/"
            fix = suggest(check.test_name, known, otherwise)
            raise ProjectError(cause, file=check.path, line=check.line, fix=fix)
