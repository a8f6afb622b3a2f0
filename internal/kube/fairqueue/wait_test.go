package fairqueue

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnothersInterruptionIsAnOrdinaryFailure(t *testing.T) {
	ctx := context.WithValue(t.Context(), runKey{}, &run{lanes: &Lanes{}, outcome: make(chan outcome, 1)})
	err := Wait(ctx, func(context.Context) error { return fmt.Errorf("logging in: %w", ErrInterrupted) })
	require.ErrorContains(t, err, "logging in")
	assert.NotErrorIs(t, err, ErrInterrupted, "for which the caller would plan no retry")
}
