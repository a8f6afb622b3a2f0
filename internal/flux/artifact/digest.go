package artifact

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"

	"github.com/zeebo/blake3"
)

// algorithms are the values of source-controller's --artifact-digest-algo.
var algorithms = map[string]func() hash.Hash{
	"sha256": sha256.New,
	"sha384": sha512.New384,
	"sha512": sha512.New,
	"blake3": func() hash.Hash { return blake3.New() },
}

type digest struct{ algorithm, sum string }

func parseDigest(text string) (digest, error) {
	algorithm, sum, _ := strings.Cut(text, ":")
	if algorithms[algorithm] == nil || sum == "" {
		return digest{}, fmt.Errorf("its digest %.200q is not a sha256, sha384, sha512 or blake3 digest", text)
	}
	return digest{algorithm, sum}, nil
}

// check does not tell the digest that it found: whoever can write a source's status chooses the URL.
func (d digest) check(archive []byte) error {
	hasher := algorithms[d.algorithm]()
	hasher.Write(archive)
	if hex.EncodeToString(hasher.Sum(nil)) != d.sum {
		return fmt.Errorf("the download does not match the digest %s:%.200s", d.algorithm, d.sum)
	}
	return nil
}
