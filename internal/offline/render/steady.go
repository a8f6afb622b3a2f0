package render

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"inlay.dev/inlay/internal/offline/placeholder"
)

var (
	// unsteady matches the call of a function whose result differs from run to run.
	unsteady = regexp.MustCompile(`(?:^|[^\w.$])(now|ago|rand[A-Z]\w+|shuffle|uuidv4|bcrypt|htpasswd|encryptAES|gen[A-Z]\w+|\w+To(?:Pkcs|PKCS)12\w*)\b`)
	literals = regexp.MustCompile("(?s)\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|/\\*.*\\*/")
)

// steady makes the actions that call such a function print a placeholder, which changes only with the values that they read.
func (j *job) steady() {
	texts := j.texts()
	for _, source := range j.sources() {
		calls := unsteady.FindAllStringSubmatchIndex(source.text, maxBypassed)
		unknown := func(key string) bool { _, known := texts[key]; return !known }
		if len(calls) == 0 || slices.ContainsFunc(keysIn(source.text, j.templateOptions()), unknown) {
			continue
		}
		editor := editor{text: source.text, options: j.templateOptions(), standIn: placeholder.For("random")}
		for _, call := range slices.Backward(calls) {
			editor.replace(call[2], steadyPipeline)
		}
		if editor.text != source.text {
			// Later actions may pick from a result, such as a certificate's key.
			editor.mend(texts, j.placeholders)
			j.note("%s differs each time it is rendered, so a placeholder stands for its result", source.path)
			source.replace(editor.text)
		}
	}
}

func steadyPipeline(pipeline string, keys []string) (string, bool) {
	call := unsteady.FindStringSubmatch(literals.ReplaceAllString(pipeline, ""))
	if call == nil {
		return "", false
	}
	if len(keys) == 0 {
		return strconv.Quote(placeholder.For(call[1])), true
	}
	var values strings.Builder
	for _, key := range keys {
		fmt.Fprintf(&values, " (index $ %q)", key)
	}
	return fmt.Sprintf(`printf "%s_%%.8s" (list%s | toJson | sha256sum)`, placeholder.For(call[1]), &values), true
}
