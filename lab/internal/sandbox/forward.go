package sandbox

import (
	"context"
	"io"
	"net"
)

// Listen opens a TCP port inside the sandbox. The address must be numeric.
func (s *Sandbox) Listen(address string) (listener net.Listener, err error) {
	err = s.Do(func() error {
		listener, err = net.Listen("tcp4", address)
		return err
	})
	return listener, err
}

// Dial connects from inside the sandbox. The address must be numeric.
func (s *Sandbox) Dial(ctx context.Context, address string) (conn net.Conn, err error) {
	err = s.Do(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp4", address)
		return err
	})
	return conn, err
}

// Forward joins each connection to listener with one from dial, until ctx ends.
func Forward(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = near.Close() }()
			if far, err := dial(ctx); err == nil {
				splice(ctx, near, far)
			}
		}()
	}
}

// splice copies both ways until either side, or ctx, ends.
func splice(ctx context.Context, near, far net.Conn) {
	defer func() { _ = far.Close() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // both peers see any failure as a closed connection
		cancel()
	}
	go pipe(near, far)
	go pipe(far, near)
	<-ctx.Done()
}
