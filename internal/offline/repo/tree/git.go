package tree

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
)

// The modes of Git's entries that are no plain files.
const (
	linkMode      = "120000"
	submoduleMode = "160000"
)

// git prepares a command that only reads. In a partial clone, Git would otherwise download what it lacks.
func git(ctx context.Context, folder string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "git", arguments...)
	command.Dir = folder
	command.Env = append(os.Environ(), "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_TERMINAL_PROMPT=0")
	return command
}

func gitOutput(ctx context.Context, folder string, arguments ...string) (string, error) {
	output, err := git(ctx, folder, arguments...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && len(exit.Stderr) > 0 {
		line, _, _ := bytes.Cut(exit.Stderr, []byte("\n"))
		err = fmt.Errorf("git: %s", bytes.TrimPrefix(line, []byte("fatal: ")))
	}
	return string(output), err
}

// Remotes lists the URLs of a work tree's remotes. A folder that is not the top of one has none.
func Remotes(ctx context.Context, folder string) (urls []string) {
	if !isWorkTree(folder) {
		return nil
	}
	// Git refuses the repository of another user, as in many CI containers, and still reads its file.
	for _, place := range []string{"--file=" + filepath.Join(".git", "config"), "--local"} {
		output, _ := gitOutput(ctx, folder, "config", place, "--null", "--get-regexp", `^remote\..*\.url$`)
		for entry := range strings.SplitSeq(output, "\x00") {
			if _, url, found := strings.Cut(entry, "\n"); found {
				urls = append(urls, url)
			}
		}
		if len(urls) > 0 {
			break
		}
	}
	return urls
}

// Commit gives the ID of the commit that ref names in the repository that holds folder.
func Commit(ctx context.Context, folder, ref string) (string, error) {
	if ref == "" || strings.HasPrefix(ref, "-") {
		return "", errors.New("a Git ref is not empty and does not start with -")
	}
	output, err := gitOutput(ctx, folder, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	// Git also accepts ^REF, for which it prints no plain ID.
	if _, unknown := errors.AsType[*exec.ExitError](err); unknown || strings.HasPrefix(output, "^") {
		err = errors.New("git knows no such commit; in a shallow clone, fetch it first")
	}
	return strings.TrimSpace(output), err
}

// FromGit gives folder as it was at a commit, which is an ID. The caller must close the repository.
func FromGit(ctx context.Context, folder, commit string) (*Tree, io.Closer, error) {
	found, readers := newListing(""), &blobReaders{}
	if err := readers.list(ctx, found, folder, ".", commit); err != nil {
		return nil, nil, errors.Join(err, readers.Close())
	}
	return found.tree(), readers, nil
}

// blobReaders are those of a repository and its submodules.
type blobReaders []*blobReader

func (r *blobReaders) list(ctx context.Context, found *listing, top, below, commit string) error {
	folder := filepath.Join(top, below)
	entries, err := gitOutput(ctx, folder, "ls-tree", "-r", "-z", commit)
	if err != nil {
		return err
	}
	blobs, err := startBlobReader(ctx, folder)
	if err != nil {
		return err
	}
	*r = append(*r, blobs)
	for entry := range strings.SplitSeq(entries, "\x00") {
		head, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(head)
		if name = path.Join(below, name); len(fields) != 3 || !filepath.IsLocal(name) {
			continue
		}
		switch mode, id := fields[0], fields[2]; {
		case len(found.files) > maxFiles:
			return errTooMany
		case mode == submoduleMode:
			if info, err := os.Lstat(filepath.Join(top, name)); err == nil && info.IsDir() && name != below {
				// One that is not checked out has no files on either side.
				_ = r.list(ctx, found, top, name, id)
			}
		case mode == linkMode:
			target, err := blobs.read(id)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			found.links[name] = string(target)
		default:
			found.add(name, sync.OnceValues(func() ([]byte, error) { return blobs.read(id) }))
		}
	}
	return nil
}

func (r *blobReaders) Close() (err error) {
	for _, reader := range *r {
		err = errors.Join(err, reader.requests.Close(), reader.command.Wait())
	}
	return err
}

// blobReader asks one Git process for all files.
type blobReader struct {
	mutex    sync.Mutex
	command  *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

func startBlobReader(ctx context.Context, folder string) (*blobReader, error) {
	command := git(ctx, folder, "cat-file", "--batch")
	requests, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &blobReader{command: command, requests: requests, answers: bufio.NewReader(answers)}, command.Start()
}

func (b *blobReader) read(id string) ([]byte, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var size int
	_, err := fmt.Fprintln(b.requests, id)
	if err == nil {
		header, _ := b.answers.ReadString('\n')
		_, err = fmt.Sscanf(header, id+" blob %d", &size)
	}
	if err != nil {
		return nil, errors.New("is not in this clone; make one without --filter")
	}
	// A line break follows the content.
	if size > maxFileSize {
		_, err = b.answers.Discard(size + 1)
		return nil, errors.Join(errTooLarge, err)
	}
	content := make([]byte, size+1)
	_, err = io.ReadFull(b.answers, content)
	return content[:size], err
}
