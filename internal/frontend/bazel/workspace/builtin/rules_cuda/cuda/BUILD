alias(name = "runtime", actual = "@cuda", visibility = ["//visibility:public"])
