package(default_visibility = ["//visibility:public"])

alias(name = "current_py_cc_headers", actual = "@python//:headers")

alias(name = "current_py_cc_libs", actual = "@python//:embed")
