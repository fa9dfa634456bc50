package ninjacli

// runTool is -t NAME. Main has entered the folder of -C, and hands the error to
// report.
func runTool(_ *flags, name string, _ []string) error {
	return fatal(unknownName("tool", name).Error())
}
