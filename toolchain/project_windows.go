package toolchain

// isStrangers is false here, where each user has a temporary folder of their own.
func isStrangers(_, _ string) bool { return false }
