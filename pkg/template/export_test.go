package template

var MarkerPrefix = markerPrefix

// FunctionNames lists the metered functions.
func FunctionNames() []string {
	var names []string
	for name := range functions() {
		names = append(names, name)
	}
	return names
}

// PricedNames lists the names that the cost tables mention.
func PricedNames() []string {
	var names []string
	for name := range predictions() {
		names = append(names, name)
	}
	for name := range reaches() {
		names = append(names, name)
	}
	return names
}
