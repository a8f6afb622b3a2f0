package pushsecret_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

func TestAPropertyThatNoPushSecretWroteStays(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.declare("first", data(entry("user", "app", "user")))
	w.awaitSynced("first")
	w.remove("PushSecret", "first")
	w.put("app", fields{"user": "old", "password": "terraform"}, false)

	w.declare("app", deletes, data(entry("user", "app", "user"), entry("password", "app", "password")))
	w.await("app", pushv1.ReasonErrored, "would replace or remove password,", v1.AnnotationAdopt)
	w.declare("app", deletes, data(entry("user", "app", "user")))
	w.awaitSynced("app")
	assert.Equal(t, fields{"user": "admin", "password": "terraform"}, w.stored("app"), "what a PushSecret wrote needs no status")
	w.remove("PushSecret", "app")
	w.awaitStored("app", fields{"password": "terraform"})

	w.declare("adopts", deletes, data(entry("password", "app", "password")))
	w.annotate("PushSecret", "adopts", v1.AnnotationAdopt, "true")
	w.awaitStored("app", fields{"password": planted})
}

func TestASecretWithNoListOfProperties(t *testing.T) {
	w := newWorld(t)
	w.Stop(t)
	w.secret("source", login)
	w.put("shared", fields{"user": "admin", "password": "terraform"}, true)
	w.put("own", fields{"user": "admin"}, true)
	w.put("rebuilt", fields{"user": "old"}, true)
	for _, name := range []string{"shared", "own"} {
		w.declare(name, data(entry("user", name, "user")))
		w.pushedByOperator(name, time.Now().Add(-2*time.Hour))
	}
	w.start()
	w.awaitSynced("shared")
	w.awaitSynced("own")
	assert.Zero(t, w.writes())

	w.declare("rebuilt", data(entry("user", "rebuilt", "user")))
	w.awaitStored("rebuilt", fields{"user": "admin"})
	w.declare("shared", data(entry("user", "shared", "user"), entry("password", "shared", "password")))
	w.await("shared", pushv1.ReasonErrored, "would replace or remove password,")

	w.secret("source", fields{"user": "root", "password": planted})
	w.awaitStored("own", fields{"user": "root"})
	w.touch("own")
	w.put("own", fields{"user": "root", "password": "terraform"}, false)
	w.declare("new", data(entry("password", "own", "password")))
	w.await("new", pushv1.ReasonErrored, "would replace or remove password,")
}

func TestASecretWithMorePropertiesThanItsListHolds(t *testing.T) {
	w := newWorld(t)
	many := fields{"0": "first"}
	w.secret("source", many)
	w.declare("app")
	w.awaitSynced("app")
	for _, value := range []string{"second", "third"} {
		for i := range 100 {
			many[fmt.Sprint(i)] = value
		}
		w.secret("source", many)
		w.awaitStored("app", many)
		w.touch("app")
		w.remove("PushSecret", "app")
		w.declare("app")
	}
}

func TestDeletingAPropertyDestroysNoVersionOfOthers(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.put("adopted", fields{"theirs": "terraform"}, false)
	for _, name := range []string{"adopted", "fixed", "own"} {
		w.declare(name, deletes, data(entry("user", name, "user")))
		if name == "adopted" {
			w.annotate("PushSecret", name, v1.AnnotationAdopt, "true")
		}
		w.awaitSynced(name)
	}
	w.put("adopted", fields{"user": "admin"}, false)
	w.put("fixed", fields{"user": "hotfix"}, false)
	for _, name := range []string{"adopted", "fixed", "own"} {
		w.remove("PushSecret", name)
		w.awaitGone("PushSecret", name)
		assert.Empty(t, w.stored(name))
	}
	assert.Equal(t, []int{4, 3, 0}, []int{w.version("adopted"), w.version("fixed"), w.version("own")})
}
