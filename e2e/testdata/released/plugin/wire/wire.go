// Package wire is version 1 of the plugin protocol's types, as released. It is
// never edited: plugins that users have built hold these same definitions.
package wire

// Call and Reply are the envelope of the procedure Plugin.Call.
type Call struct {
	ID      uint64
	Method  string
	Request []byte
}

type Reply struct {
	Answer []byte
	Error  *Error
}

type Error struct {
	Message     string
	NotMine     bool
	Unsupported bool
}

type Info struct {
	Name     string
	Revision int
	Programs []string
}

type Command struct {
	Args []string
	Dir  string
	Env  []string
}

type Kind string

type IdentifyRequest struct {
	Path string
	Env  []string
}

type Tool struct {
	Driver    string
	Path      string
	Family    string
	Version   string
	Target    string
	Report    string
	Programs  []Program
	Files     []string
	Variables Variables
	Env       []string
	Wrapper   string
	Details   map[string]string
}

type Program struct {
	Name   string
	Path   string
	OnPath bool
}

type Variables struct {
	Keyed  []string
	Passed []string
}

type AnalyzeRequest struct {
	Tool     Tool
	Command  Command
	Observed bool
	Roots    []Root
}

type Root struct {
	Path string
	Name string
}

type Plan struct {
	Opaque        string
	Uncacheable   string
	Kind          Kind
	Args          []string
	Env           []string
	Files         []File
	Source        string
	Inputs        []string
	Outputs       []Output
	SearchDirs    []string
	Programs      []Program
	Facts         []string
	Relocated     bool
	AccountsLinks bool
}

type File struct {
	Path    string
	Content []byte
}

type Output struct {
	Path     string
	Optional bool
	Listing  bool
}

type AccountRequest struct {
	Tool     Tool
	Plan     Plan
	Command  Command
	Scratch  string
	ExitCode int
	Output   []byte
	Observed bool
	Reads    []string
	Folders  []string
}

type Account struct {
	Reads       []string
	Absent      []string
	Writes      []string
	Uncacheable string
	Output      []byte
	Rewritten   bool
}

type DiagnoseRequest struct {
	Tool   Tool
	Output []byte
}

type Severity string

type Location struct {
	File   string
	Line   int
	Column int
}

type Diagnostic struct {
	Severity Severity
	Location Location
	Code     string
	Message  string
	Excerpt  []string
	Chain    []Location
}

type SpellRequest struct {
	Tool               Tool
	Kind               Kind
	Dir                string
	Inputs             []string
	Output             string
	Flags              []string
	Mode               Mode
	Language           Language
	Standard           string
	Defines            []string
	QuoteDirs          []string
	IncludeDirs        []string
	SystemDirs         []string
	PIC                bool
	Shared             bool
	Libraries          []Library
	LibraryDirs        []string
	RunPaths           []string
	Architectures      []string
	SeparateDeviceCode bool
	HostCompiler       string
	HostFlags          []string
}

type Language string

type Mode string

type Library struct {
	Path         string
	Name         string
	WholeArchive bool
	Shared       bool
}

type Spelling struct {
	Commands      [][]string
	Depfile       string
	ShowsIncludes bool
	IncludePrefix string
	SideOutputs   []string
}

type FindRequest struct {
	Env []string
}

type Role string

type Candidate struct {
	Role   Role
	Path   string
	Reason string
}

type Problem struct {
	Cause  string
	Remedy string
}

type PreprocessRequest struct {
	Tool    Tool
	Command Command
	Output  string
}

type FallbackRequest struct {
	Tool  Tool
	Kind  Kind
	Files []string
	Root  string
}

type Estimate struct {
	Memory       int64
	Threads      int
	ThreadOption string
	MostThreads  int
}

type Survey struct {
	Local          string
	Reads, Folders []string
	Trial          []string
	TrialFiles     []File
	Keep           []string
	Dated          bool
}

type HeaderRequest struct {
	AnalyzeRequest
	Project string
}

type Outline struct {
	Family            string
	Options           string
	Lead              []byte
	Includes          []string
	Light             bool
	MakeCost, UseCost float64
	Survey            []string
	Env               []string
}

type ProposeRequest struct {
	HeaderRequest
	Scratch string
	Output  []byte
}

type Header struct {
	Identity             string
	Files                []string
	Includes             []string
	Text                 []byte
	Weight, Size, Memory int64
	Link                 string
	Commands             map[Stage][]string
	Details              []byte
}

type Stage string

type JudgeRequest struct {
	HeaderRequest
	Header            Header
	Stage             Stage
	Scratch, TextPath string
	ExitCode          int
	Output            []byte
}

type Verdict struct {
	Doubt  string
	Output []byte
	Files  []File
}
