package record

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/testtool"
)

func TestNoSecretReachesTheFile(t *testing.T) {
	t.Setenv("HF_TOKEN", "LEAK-caller")
	t.Setenv("PIP_INDEX_URL", "https://me:LEAK-index@example.org/simple")
	home := t.TempDir()
	step := &Step{
		Command:     `DB_PASSWORD='LEAK inline' cc -DT=LEAK-caller --api-token=LEAK-option https://LEAK-user@example.org/x`,
		Description: "uses LEAK-passed",
		Commands:    []Command{{Args: []string{"cc", "-DK=LEAK-passed", "LEAK inline"}}},
		Env:         []string{"MY_API_KEY=LEAK-passed", "PIN_SECRET=LEAK", "PROXY=socks5://u:LEAK@example.org", "DB_PASSWORD=LEAK inline"},
		Prepared:    []driver.File{{Content: []byte("-DK=LEAK-passed")}},
		Reason:      "MY_API_KEY is now LEAK-passed",
		// One lies across the place where a long output is cut.
		Output: []byte("LEAK-index LEAK-argument" + strings.Repeat(".", maxOutput/4*3-29) + "LEAK-caller" + strings.Repeat(".", maxOutput)),
	}
	id := write(home, Build{Args: []string{"saggar", "--password=LEAK-argument", "LEAK-caller"}}, step)
	if leaks := regexp.MustCompile(`LEAK.{0,12}`).FindAll(testtool.Must(os.ReadFile(partPath(home, id, 0))), -1); leaks != nil {
		t.Errorf("the record holds %q", leaks)
	}
	got := testtool.Must(Open(home, id)).Step(step.ID)
	want := `DB_PASSWORD='{masked:DB_PASSWORD}' cc -DT={masked:HF_TOKEN} --api-token={masked:api-token} https://{masked}@example.org/x`
	if got.Command != want || got.Env[0] != "MY_API_KEY={masked:MY_API_KEY}" {
		t.Errorf("got %s\nin %q", got.Command, got.Env)
	}
	if step.Env[0] != "MY_API_KEY=LEAK-passed" || step.Commands[0].Args[1] != "-DK=LEAK-passed" || string(step.Prepared[0].Content) != "-DK=LEAK-passed" {
		t.Errorf("Add changed the caller's step")
	}
}

func TestOrdinaryTextIsNotMasked(t *testing.T) {
	step := Step{
		Command: `cc -DMAX_TOKEN=131072 /DDISPATCH_KEY=Autograd false && sort --key=2,2nr; A_TOKEN=$FROM_ENV git clone ssh://git@example.org/a@b http://example.org/@scope`,
		Env:     []string{"TOKENIZERS_PARALLELISM=enabled", "PWD=/home/user", "USE_AUTH="},
	}
	got := secrets(nil).withEnv([]string{"SIGN_KEY=false"}).maskStep(step)
	if got.Command != step.Command || !slices.Equal(got.Env, step.Env) {
		t.Errorf("got %s\nin %q", got.Command, got.Env)
	}
}

func TestSecretNames(t *testing.T) {
	for want, names := range map[bool]string{
		true: "TOKEN GITHUB_TOKEN npm_config_authToken AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID PGPASSWORD MYSQL_PWD DB_PASS " +
			"GH_PAT OPENAI_APIKEY TOKEN2 NPM_AUTH GOOGLE_CREDENTIALS SECRETVALUE PASSWORDS API_KEYS",
		false: "PWD OLDPWD PATH SSH_AUTH_SOCK GIT_AUTHOR_NAME MAX_TOKENS TOKENIZERS_PARALLELISM SAGGAR_PASS_ENV KEYBOARD TOKEN_FILE",
	} {
		for name := range strings.FieldsSeq(names) {
			if secretName(name) != want {
				t.Errorf("secretName(%s) is not %v", name, want)
			}
		}
	}
}

func TestBuildVariables(t *testing.T) {
	got := BuildVariables([]string{"HOME=/h", "CFLAGS=-O2", "MY_THING=x", "LC_ALL=C", "AWS_PROFILE=p"})
	if want := []string{"CFLAGS=-O2", "LC_ALL=C"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
