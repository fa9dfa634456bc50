package toolchain

// hasUntrustedOwner is false here, where each user has a temporary folder of their own.
func hasUntrustedOwner(_, _ string) bool { return false }
