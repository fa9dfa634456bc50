package intercept

// makeHook has nothing to offer where recipes have no POSIX shell.
func makeHook(_, _ string) ([]string, error) { return nil, nil }
