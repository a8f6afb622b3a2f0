package cli

import "context"

func addRollouts(context.Context, *process) error { return nil }
