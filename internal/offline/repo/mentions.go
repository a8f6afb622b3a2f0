package repo

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/plaintext"
)

var (
	// namesFolders matches the files that can say which folders Flux builds.
	namesFolders = regexp.MustCompile(`kustomize\.toolkit\.fluxcd\.io/v|source\.extensions\.fluxcd\.io/|/spec/(?:path|components)`)
	// openPart matches what a variable, a ResourceSet's input or a generator's capture fills in.
	openPart = regexp.MustCompile(`\$\{[^}]*\}|<<.*?>>|\{\w+\}|` + placeholder.Pattern.String())
	// mention matches the value of a path, and any other word with a slash.
	mention     = regexp.MustCompile(`\b(?:path|value)"?:[ \t]*["']?([\w*./-]+)|([\w@*.-]+/[\w*./-]*)`)
	beforeTop   = regexp.MustCompile(`^(?:@[\w-]+/|\.{0,2}/)+`)
	allBelowEnd = regexp.MustCompile(`/\*\*.*`)
)

// ofOtherClusters gives the files that the other roots may lead to. Building each of them would take too long.
func (l *loader) ofOtherClusters() map[string]bool {
	return l.scan.mentioned(slices.DeleteFunc(slices.Concat(l.options.Settings.Roots, l.scan.roots()), func(root string) bool { return root == l.folder }))
}

// mentioned is closure, but errs on the side of more: it also follows the folders that patches, templates and generators name.
func (s *scanner) mentioned(entries []string) map[string]bool {
	followed := map[string]bool{}
	return s.closure(entries, func(name string) (folders []string) {
		for _, word := range s.mentions(name) {
			if !followed[word] {
				followed[word], folders = true, append(folders, s.foldersLike(word)...)
			}
		}
		return folders
	})
}

func (s *scanner) mentions(name string) (words []string) {
	text := plaintext.Decode(s.loader.parse(s.files.File(name)).content)
	if !namesFolders.Match(text) {
		return nil
	}
	for line := range strings.Lines(openPart.ReplaceAllString(string(text), "*")) {
		line, _, _ = strings.Cut(line, "#")
		for _, match := range mention.FindAllStringSubmatch(line, -1) {
			words = append(words, match[1]+match[2])
		}
	}
	return words
}

// foldersLike gives the folders, or the one file, that a path may mean. One that starts with .. may start anywhere.
func (s *scanner) foldersLike(word string) (folders []string) {
	pattern := path.Clean(allBelowEnd.ReplaceAllString(beforeTop.ReplaceAllString(openPart.ReplaceAllString(word, "*"), ""), ""))
	anywhere := strings.HasPrefix(word, "..")
	switch {
	case strings.Trim(pattern, "*./") == "":
		return nil
	case !anywhere && !strings.Contains(pattern, "*"):
		return []string{pattern}
	}
	depth := strings.Count(pattern, "/") + 1
	for folder := range s.files.Folders() {
		end := folder
		if steps := strings.Split(folder, "/"); anywhere && len(steps) > depth {
			end = path.Join(steps[len(steps)-depth:]...)
		}
		if matches, _ := path.Match(pattern, end); matches {
			folders = append(folders, folder)
		}
	}
	return folders
}
