package shell_test

import (
	"os/exec"
	"testing"

	"unmoor.io/unmoor/internal/shell"
)

func TestCommand(t *testing.T) {
	got := shell.Command("kubectl", "pod/db-0", "--type=merge", `{"a":1}`, "", "a\x1b[2J\nb")
	if want := `kubectl pod/db-0 --type=merge '{"a":1}' '' 'a?[2J?b'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestShellReadsBackTheWord(t *testing.T) {
	for _, word := range []string{"plain", "", "a b", "it's", "$(echo x)", "`echo x`", "a;b", "*", "~", `\`, "#x", "é"} {
		got, err := exec.Command("sh", "-c", shell.Command("printf", "%s", word)).Output()
		if err != nil || string(got) != word {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	}
}
