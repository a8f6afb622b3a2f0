package budget_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/budget"
)

func TestAnExceededBudgetEndsItsSync(t *testing.T) {
	for want, cost := range map[error]budget.Cost{
		budget.ErrBytes: {Bytes: budget.MaxBytes}, budget.ErrSteps: {Steps: budget.MaxSteps}, budget.ErrCrypto: {Crypto: budget.MaxCrypto},
	} {
		ctx := budget.Start(t.Context())
		require.NoError(t, budget.From(ctx).Check(cost))
		require.NoError(t, budget.From(ctx).Spend(cost))
		require.NoError(t, budget.From(budget.Without(ctx)).Spend(cost))
		require.ErrorIs(t, budget.From(budget.Start(ctx)).Spend(cost), want)
		require.ErrorIs(t, budget.From(ctx).Err(), want)
		require.ErrorIs(t, context.Cause(ctx), want)
	}
}

func TestForksStartAlikeAndEndTogether(t *testing.T) {
	const half = budget.MaxSteps / 2
	b := budget.New()
	require.NoError(t, b.Spend(budget.Cost{Steps: half}))
	require.ErrorIs(t, b.Fork().Spend(budget.Cost{Steps: half + 1}), budget.ErrSteps)
	for range 14 {
		require.NoError(t, b.Fork().Spend(budget.Cost{Steps: half}))
	}
	require.NoError(t, b.Fork().Spend(budget.Cost{Steps: 1}))
	require.ErrorIs(t, b.Fork().Spend(budget.Cost{Steps: half}), budget.ErrForks)
	require.ErrorIs(t, b.Fork().Spend(budget.Cost{Steps: 1}), budget.ErrForks)
}

func TestACancelledSyncCanSpendNothing(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	fork, cause := budget.From(budget.Start(ctx)).Fork(), errors.New("deleted")
	cancel(cause)
	require.ErrorIs(t, fork.Spend(budget.Cost{}), cause)
}
