package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const checkout = "../.."

// page is a Markdown file of the manual.
type page struct {
	path string
	// blocks are its fenced blocks, and prose is the rest.
	blocks []string
	prose  string
}

var fenced = regexp.MustCompile("(?ms)^ *```[a-z]*\n(.*?)^ *```$")

func readPage(t *testing.T, path string) page {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p := page{path: path, prose: fenced.ReplaceAllString(string(text), "")}
	for _, match := range fenced.FindAllStringSubmatch(string(text), -1) {
		p.blocks = append(p.blocks, match[1])
	}
	return p
}

func manual(t *testing.T) (pages []page) {
	paths, err := filepath.Glob(filepath.Join(checkout, "*.md"))
	if err == nil {
		err = filepath.WalkDir(filepath.Join(checkout, "docs"), func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == ".md" {
				paths = append(paths, path)
			}
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

// invocations returns the arguments of each example that runs the program, in blocks and in prose.
func (p page) invocations(t *testing.T, program string) (found [][]string) {
	start := regexp.MustCompile(`(?:^\s*(?:\$ |- run: |run: )?(?:[A-Z_]+=\S+ )*|\| |&& )` + program + ` (.*)`)
	var lines []string
	for _, block := range p.blocks {
		for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
			// In a transcript, the other lines are output.
			if strings.HasPrefix(line, "$ ") || !strings.HasPrefix(block, "$ ") {
				lines = append(lines, line)
			}
		}
	}
	for _, span := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
		lines = append(lines, strings.ReplaceAll(span[1], "\n", " "))
	}
	for _, line := range lines {
		if match := start.FindStringSubmatch(line); match != nil {
			args, err := shlex.Split(match[1])
			if err != nil {
				t.Errorf("%s: %s: %v", p.path, line, err)
			}
			if end := slices.IndexFunc(args, func(arg string) bool { return slices.Contains([]string{"|", "||", "&&", ">", "<"}, arg) }); end >= 0 {
				args = args[:end]
			}
			found = append(found, args)
		}
	}
	return found
}

const anySpelling = `(?:bin/|\./|kubectl[ -])?unmoor`

// parseOnly accepts a flag without its value at the end, as prose names one.
func parseOnly(args []string) error {
	root := newTestRoot(nil)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.ParseFlags(rest); err != nil && !strings.Contains(err.Error(), "flag needs an argument") {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestDocsUseRealCommandsAndFlags(t *testing.T) {
	for _, wrong := range []string{"diagnos", "fix --fense", "diagnose -o xml", "fix --timeout soon"} {
		if parseOnly(strings.Fields(wrong)) == nil {
			t.Errorf("the check accepts %q", wrong)
		}
	}
	checked := 0
	for _, p := range manual(t) {
		for _, args := range p.invocations(t, anySpelling) {
			checked++
			if err := parseOnly(args); err != nil {
				t.Errorf("%s: unmoor %s: %v", p.path, strings.Join(args, " "), err)
			}
		}
	}
	if checked < 50 {
		t.Errorf("found only %d examples", checked)
	}
}

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	reference := readPage(t, filepath.Join(checkout, "docs/commands.md"))
	text := reference.prose + strings.Join(reference.blocks, "")
	for _, cmd := range newTestRoot(nil).Commands() {
		if !strings.Contains(text, "`"+cmd.Name()+"`") {
			t.Errorf("%s lacks the command %s", reference.path, cmd.Name())
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !strings.Contains(text, "--"+flag.Name+"`") {
				t.Errorf("%s lacks %s --%s", reference.path, cmd.Name(), flag.Name)
			}
		})
	}
}

func TestHelpUsesRealCommandsAndFlags(t *testing.T) {
	root := newTestRoot(nil)
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		for _, args := range (page{path: cmd.Name(), blocks: []string{cmd.Example}}).invocations(t, anySpelling) {
			if err := parseOnly(args); err != nil {
				t.Errorf("the help of %s: unmoor %s: %v", cmd.Name(), strings.Join(args, " "), err)
			}
		}
	}
}

func TestDocsUseRealMakeTargets(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(checkout, "make/*.mk")) // the pattern is valid
	var rules string
	for _, file := range append(files, filepath.Join(checkout, "Makefile")) {
		rules += "\n" + readPage(t, file).prose
	}
	for _, p := range manual(t) {
		for _, args := range p.invocations(t, "make") {
			for _, arg := range args {
				if !strings.ContainsAny(arg, "=") && !strings.HasPrefix(arg, "-") && !strings.Contains(rules, "\n"+arg+":") {
					t.Errorf("%s: make has no target %s", p.path, arg)
				}
			}
		}
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^):\s]*?)(?:#([^)\s]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^a-z0-9 _-]`)
)

func (p page) hasAnchor(anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(p.prose, -1), func(h []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
	})
}

func TestDocsLinkToWhatExists(t *testing.T) {
	for _, p := range manual(t) {
		for _, match := range link.FindAllStringSubmatch(p.prose, -1) {
			target, anchor := p.path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(p.path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", p.path, err)
			} else if anchor != "" && !readPage(t, target).hasAnchor(anchor) {
				t.Errorf("%s: %s has no heading for #%s", p.path, target, anchor)
			}
		}
	}
}

// A block that starts with "$ unmoor demo" or "$ unmoor explain" is a transcript.
// A line of "..." in it stands for any number of lines.
func TestDocsShowCurrentOutput(t *testing.T) {
	t.Setenv("COLUMNS", "")
	transcript := regexp.MustCompile(`^\$ ` + anySpelling + ` (?:demo|explain)\b`)
	shown := 0
	for _, p := range manual(t) {
		for _, block := range p.blocks {
			if !transcript.MatchString(block) {
				continue
			}
			shown++
			command, want, _ := strings.Cut(block, "\n")
			got := outputOf(t, page{path: p.path, blocks: []string{command}}.invocations(t, anySpelling)[0]...)
			pattern := regexp.MustCompile(`(?m)^ *\\\.\\\.\\\.\n`).ReplaceAllLiteralString(regexp.QuoteMeta(want), `(?s:.*)`)
			if !regexp.MustCompile(`\A` + pattern + `\s*\z`).MatchString(got) {
				t.Errorf("%s: %s now prints:\n%s", p.path, command, got)
			}
		}
	}
	if shown == 0 {
		t.Error("no page shows the output of unmoor demo")
	}
}
