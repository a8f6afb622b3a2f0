package cli

import (
	"context"
	"errors"
)

func addStateReconcilers(context.Context, *process) error {
	return errors.New("the state controller is not built yet")
}
