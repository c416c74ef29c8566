//go:build !unix

package witness

import "errors"

func makePipe(string) error { return errors.ErrUnsupported }
