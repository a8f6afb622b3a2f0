package providers

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// service takes a second for each read, and answers with the read's number.
type service struct {
	Reads[string, int32]
	calls atomic.Int32
	err   error
}

func (s *service) read(ctx context.Context, key string) (int32, error) {
	return s.Do(ctx, key, func(ctx context.Context) (int32, error) {
		number := s.calls.Add(1)
		time.Sleep(time.Second)
		return number, errors.Join(s.err, ctx.Err())
	})
}

func (s *service) number(ctx context.Context, t *testing.T, key string) int32 {
	number, err := s.read(ctx, key)
	assert.NoError(t, err)
	return number
}

// becomeDue starts a sync, and moves the test's clock on.
func becomeDue(t *testing.T) context.Context {
	ctx := WithDue(t.Context(), time.Now())
	time.Sleep(time.Millisecond)
	return ctx
}

func TestSyncsThatWereDueShareARead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var service service
		due := time.Now()
		ctx := becomeDue(t)
		var syncs sync.WaitGroup
		for range 20 {
			syncs.Go(func() { assert.EqualValues(t, 1, service.number(WithDue(t.Context(), due), t, "a")) })
		}
		syncs.Wait()
		assert.EqualValues(t, 1, service.number(ctx, t, "a"), "a finished read serves too")
		assert.EqualValues(t, 2, service.number(ctx, t, "b"), "another key is another read")
		assert.EqualValues(t, 3, service.number(t.Context(), t, "a"), "without a due time nothing is known to be fresh")
	})
}

func TestAReadThatStartedEarlierIsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var service service
		var first sync.WaitGroup
		early := becomeDue(t)
		first.Go(func() { assert.EqualValues(t, 1, service.number(early, t, "a")) })
		synctest.Wait()
		assert.EqualValues(t, 2, service.number(becomeDue(t), t, "a"), "even while it is running")
		first.Wait()
		assert.EqualValues(t, 3, service.number(becomeDue(t), t, "a"))
	})
}

func TestASyncSeesOneVersionOfAKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var service service
		slow := becomeDue(t)
		assert.EqualValues(t, 1, service.number(slow, t, "a"))
		assert.EqualValues(t, 2, service.number(becomeDue(t), t, "a"))
		assert.EqualValues(t, 1, service.number(slow, t, "a"), "although another sync has read it since")
		time.Sleep(2 * readLifetime)
		assert.EqualValues(t, 1, service.number(slow, t, "a"), "however long it takes")
	})
}

func TestAFailureIsKeptOnlyForItsSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := service{err: ErrNotFound}
		ctx, other := becomeDue(t), becomeDue(t)
		_, err := service.read(ctx, "a")
		require.ErrorIs(t, err, ErrNotFound)
		service.err = nil
		assert.EqualValues(t, 2, service.number(other, t, "a"))
		_, err = service.read(ctx, "a")
		assert.ErrorIs(t, err, ErrNotFound, "or the sync would have only some of the secret's properties")
	})
}

func TestAReplacedValueLeavesMemoryAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads Reads[string, *[1024]byte]
		read := func() weak.Pointer[[1024]byte] {
			value, err := reads.Do(becomeDue(t), "a", func(context.Context) (*[1024]byte, error) { return new([1024]byte), nil })
			require.NoError(t, err)
			return weak.Make(value)
		}
		replaced, latest := read(), read()
		synctest.Wait()
		runtime.GC()
		assert.Nil(t, replaced.Value())
		assert.NotNil(t, latest.Value())
	})
}

func TestACallerThatLeavesDoesNotEndTheRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var service service
		ctx := becomeDue(t)
		impatient, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		_, err := service.read(impatient, "a")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.EqualValues(t, 1, service.number(ctx, t, "a"))
	})
}

func TestAValueLeavesMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var service service
		service.number(becomeDue(t), t, "a")
		time.Sleep(readLifetime + time.Second)
		service.mutex.Lock()
		defer service.mutex.Unlock()
		assert.Empty(t, service.latest)
	})
}

func TestASharedReadHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads Reads[string, string]
		_, err := reads.Do(becomeDue(t), "a", func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestAPanicIsAnErrorWithoutItsValue(t *testing.T) {
	var reads Reads[string, string]
	for _, ctx := range []context.Context{t.Context(), WithDue(t.Context(), time.Now())} {
		_, err := reads.Do(ctx, "a", func(context.Context) (string, error) { panic("hunter2") })
		assert.EqualError(t, err, "the store's answer could not be read")
	}
}

func TestAnAnswerWithALeaseIsNeverShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads Reads[string, Versioned]
		var issued atomic.Int32
		read := func(ctx context.Context) string {
			secret, _ := reads.Do(ctx, "creds", func(context.Context) (Versioned, error) {
				time.Sleep(time.Second)
				return Versioned{Content: fmt.Append(nil, issued.Add(1)), Leased: true}, nil
			})
			return string(secret.Content)
		}
		first, second, late := becomeDue(t), becomeDue(t), becomeDue(t)
		got := make([]string, 2)
		var running sync.WaitGroup
		for i, ctx := range []context.Context{first, second} {
			running.Go(func() { got[i] = read(ctx) })
		}
		running.Wait()
		assert.ElementsMatch(t, []string{"1", "2", "3"}, append(got, read(late)))
		assert.Equal(t, []string{read(first), read(second)}, got, "a sync's properties come from one answer")
	})
}
