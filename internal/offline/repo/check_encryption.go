package repo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/remote/sops"
)

// encryptionRules are those of a file's sops field.
type encryptionRules struct {
	UnencryptedSuffix       string `json:"unencrypted_suffix"`
	EncryptedSuffix         string `json:"encrypted_suffix"`
	UnencryptedRegex        string `json:"unencrypted_regex"`
	EncryptedRegex          string `json:"encrypted_regex"`
	UnencryptedCommentRegex string `json:"unencrypted_comment_regex"`
	EncryptedCommentRegex   string `json:"encrypted_comment_regex"`
}

// covers reports whether the value under these keys is certain to need encryption.
func (r encryptionRules) covers(keys ...string) bool {
	matches := func(pattern string) bool {
		compiled, err := regexp.Compile(pattern)
		return err == nil && slices.ContainsFunc(keys, compiled.MatchString)
	}
	switch {
	case r.UnencryptedCommentRegex+r.EncryptedCommentRegex != "":
		return false
	case r.EncryptedRegex != "":
		return matches(r.EncryptedRegex)
	case r.UnencryptedRegex != "":
		return !matches(r.UnencryptedRegex)
	case r.EncryptedSuffix != "":
		return matches(regexp.QuoteMeta(r.EncryptedSuffix) + "$")
	}
	return !matches(regexp.QuoteMeta(cmp.Or(r.UnencryptedSuffix, "_unencrypted")) + "$")
}

// checkEncryption finds the values that were typed into an encrypted Secret. It reads the files, since a patch may rightly add one.
func checkEncryption(_ context.Context, r *Repository) (findings []Finding) {
	seen := map[string]bool{}
	r.eachRead(func(file *tree.File) {
		if seen[file.Origin] {
			return
		}
		seen[file.Origin] = true
		if parsed := r.snapshot.parse(file); bytes.Contains(parsed.content, []byte("ENC[")) {
			for _, object := range parsed.objects() {
				findings = append(findings, plainValues(object, parsed.content)...)
			}
		}
	})
	return findings
}

func plainValues(object manifests.Object, content []byte) (findings []Finding) {
	var rules encryptionRules
	if metadata := object.Object["sops"]; metadata == nil || !isSecret(object.Unstructured) || decode(metadata, &rules) != nil {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object.Object[field].(map[string]any)
		for key, value := range entries {
			// sops leaves what is empty as it is.
			if text, _ := value.(string); value == nil || value == "" || sops.IsValue(strings.TrimSpace(text)) || !rules.covers(field, key) {
				continue
			}
			place, position := fmt.Sprintf("%s[%q]", field, key), object.Position
			position.Line = manifests.Locate(content, position.Line, place)
			findings = append(findings, Finding{
				Severity: Error, Check: EncryptionCheck, Position: position, Subject: idOf(object.Unstructured, "").String(),
				Message: place + ": is plain text, where the file's sops settings ask for encryption; take it out, and add a new value with sops",
			})
		}
	}
	return findings
}
