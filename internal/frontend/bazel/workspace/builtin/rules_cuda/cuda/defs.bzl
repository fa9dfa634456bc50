"""The helpers of rules_cuda. Its rules are built in."""

def requires_cuda():
    return select({
        "@rules_cuda//cuda:is_enabled": [],
        "//conditions:default": ["@rules_cuda//cuda:rules_are_enabled"],
    }) + select({
        "@rules_cuda//cuda:is_valid_toolchain_found": [],
        "//conditions:default": ["@rules_cuda//cuda:valid_toolchain_is_configured"],
    })

def if_linux(if_true, if_false = []):
    return select({"@platforms//os:linux": if_true, "//conditions:default": if_false})

def if_windows(if_true, if_false = []):
    return select({"@platforms//os:windows": if_true, "//conditions:default": if_false})
