package manifest

import (
	"fmt"
	"io"
)

// budget compares what one file has expanded to with its own size.
type budget struct {
	in, out int64
	stopped func() error
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (b *budget) packed(in io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := b.stopped(); err != nil {
			return 0, err
		}
		n, err := in.Read(p)
		b.in += int64(n)
		return n, err
	})
}

func (b *budget) expanded(in io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		switch {
		case b.stopped() != nil:
			return 0, b.stopped()
		case b.out > MaxExpanded:
			return 0, fmt.Errorf("%w: it unpacks to more than %d GiB", ErrLimit, MaxExpanded>>30)
		case b.out > ratioFloor && b.out > MaxRatio*b.in:
			return 0, fmt.Errorf("%w: it unpacks to more than %d times its size", ErrLimit, MaxRatio)
		}
		n, err := in.Read(p)
		b.out += int64(n)
		return n, err
	})
}
