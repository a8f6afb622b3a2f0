package tree

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"strings"
)

const maxHops = 40

var (
	errLeadsOut     = errors.New("is a symbolic link that leads out of the repository")
	errLeadsNowhere = errors.New("is a symbolic link that leads to no file")
)

// tree resolves the links by their text, so the system never follows one.
// A link to a folder gives that folder's own files, and not what further links in it lead to.
func (l *listing) tree() *Tree {
	plain := New(l.files)
	if len(l.links) == 0 {
		return plain
	}
	files := maps.Clone(l.files)
	link := func(name string, target *File) {
		files[name] = &File{Origin: path.Join(l.shownAs, name), IsLink: true, Parts: []*File{target}, Read: target.Read}
	}
	for name := range l.links {
		switch target, err := l.resolve(name); {
		case err == nil && l.files[target] != nil:
			link(name, l.files[target])
		case err == nil && plain.IsFolder(target) && target != "." && !strings.HasPrefix(name, target+"/"):
			// Walking a Tree's own folder cannot fail.
			_ = fs.WalkDir(plain, target, func(inner string, entry fs.DirEntry, _ error) error {
				if !entry.IsDir() && len(files) <= maxFiles {
					link(name+strings.TrimPrefix(inner, target), l.files[inner])
				}
				return nil
			})
		default:
			if err == nil {
				err = errLeadsNowhere
			}
			files[name] = &File{Origin: path.Join(l.shownAs, name), Read: func() ([]byte, error) { return nil, err }}
		}
	}
	return New(files)
}

func (l *listing) resolve(name string) (string, error) {
	done, rest := ".", strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(done, rest[0])
		rest = rest[1:]
		switch target, isLink := l.links[next]; {
		case next == ".." || path.IsAbs(target):
			return "", errLeadsOut
		case !isLink:
			done = next
		case hops == maxHops:
			return "", errLeadsNowhere
		default:
			hops, rest = hops+1, append(strings.Split(target, "/"), rest...)
		}
	}
	return done, nil
}
