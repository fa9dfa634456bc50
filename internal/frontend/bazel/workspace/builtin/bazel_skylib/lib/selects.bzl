"""Conditions made of other conditions."""

load("@saggar//:defs.bzl", "config_setting_group")

def _with_or_dict(input_dict):
    return {
        condition: value
        for key, value in input_dict.items()
        for condition in (key if type(key) == "tuple" else [key])
    }

def _with_or(input_dict, no_match_error = ""):
    return select(_with_or_dict(input_dict), no_match_error = no_match_error)

selects = struct(
    config_setting_group = config_setting_group,
    with_or = _with_or,
    with_or_dict = _with_or_dict,
)
