package providers

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/internal/remote/storehttp"
)

// MergeMetadata lays the spec of a PushSecretMetadata over those of a secret's earlier entries. Maps are merged, and anything else is replaced.
func MergeMetadata[Spec any](spec *Spec, text json.RawMessage) error {
	if _, err := ParseMetadata[Spec](text); err != nil || len(text) == 0 {
		return err
	}
	return json.Unmarshal(text, &struct{ Spec *Spec }{spec})
}

// CheckTags refuses metadata that would set the mark.
func CheckTags(tags map[string]string) error {
	if _, found := tags[MarkKey]; found {
		return errors.New("metadata.spec.tags: " + MarkKey + " is the mark of a pushed secret, and cannot be set")
	}
	return nil
}

// MissingTags gives the wanted tags that a secret lacks, or has with another value.
func MissingTags(stored, wanted map[string]string) map[string]string {
	missing := map[string]string{}
	for key, value := range wanted {
		if current, found := stored[key]; !found || current != value {
			missing[key] = value
		}
	}
	return missing
}

// WithMark merges sets of tags, of which the last wins, and adds the mark.
func WithMark(sets ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, tags := range sets {
		maps.Copy(merged, tags)
	}
	merged[MarkKey] = MarkValue
	return merged
}

// CheckSize refuses a value that is empty or has more than limit bytes.
func CheckSize(value []byte, limit int) error {
	switch {
	case len(value) == 0:
		return errors.New("the value is empty, which this store cannot hold")
	case len(value) > limit:
		return fmt.Errorf("the value is larger than this store's limit of %d bytes", limit)
	}
	return nil
}

// MaskAnswer takes the values of a write out of the service's message about it. Call it before the error is wrapped.
func MaskAnswer(err error, values ...[]byte) error {
	if answer, is := errors.AsType[*storehttp.StatusError](err); is && answer.Message != "" {
		named := map[string][]byte{}
		for i, value := range values {
			named[strconv.Itoa(i)] = value
		}
		answer.Message = redact.New(named).Text(answer.Message)
	}
	return err
}
