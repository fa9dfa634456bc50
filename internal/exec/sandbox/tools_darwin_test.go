package sandbox

func systemTools() tools { return unixTools() }
