package values

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	maxPropertyLength = 1024
	maxPropertyCommas = 7
)

var (
	// The result or the work of these modifiers can be the square of their input.
	quadraticModifier = regexp.MustCompile(`^@(dig\b|group\b|pretty\b|flatten:)`)

	errCostlyProperty = errors.New("property: this gjson path could multiply the secret's size: the limit is one @tostr or " +
		"one multipath of 8 parts, no multipath or literal after `#.`, and no @dig, @group, @pretty or deep @flatten")
)

// checkProperty refuses a property that, as a gjson path, could take far more memory or time than its secret.
// A property may as well be a plain name, so only what stands where a step of a path can begin is counted.
func checkProperty(property string) error {
	if len(property) > maxPropertyLength {
		return fmt.Errorf("property: is longer than the limit of %d bytes", maxPropertyLength)
	}
	commas, growing := strings.Count(property, ","), 0
	previous := '.'
	for i, char := range property {
		if char <= ' ' {
			continue
		}
		if strings.ContainsRune(".|,:([{", previous) {
			isMultipath := char == '[' || char == '{'
			if isMultipath && commas > 0 || strings.HasPrefix(property[i:], "@tostr") {
				growing++
			}
			forEachItem := (isMultipath || char == '!') && strings.Contains(property[:i], "#.")
			if growing > 1 || forEachItem || isMultipath && commas > maxPropertyCommas || quadraticModifier.MatchString(property[i:]) {
				return errCostlyProperty
			}
		}
		previous = char
	}
	return nil
}
