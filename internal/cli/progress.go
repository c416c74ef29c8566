package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"unmoor.io/unmoor/internal/render"
)

const (
	// progressDelay keeps quick work silent.
	progressDelay    = time.Second
	progressOnScreen = 200 * time.Millisecond
	progressInLog    = 10 * time.Second
)

// showProgress reports on stderr until it is stopped: on a terminal as one line that
// it erases at the end, elsewhere as a line now and then.
func (e *environment) showProgress(status func() string) (stop func()) {
	_, onScreen := terminal(e.errOut)
	began, done := time.Now(), make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		const erase = "\r\x1b[K"
		wait, drawn := progressInLog, false
		if onScreen {
			wait = progressDelay
		}
		for {
			select {
			case <-done:
				if drawn {
					_, _ = io.WriteString(e.errOut, erase)
				}
				return
			case <-time.After(wait):
			}
			// An empty status leaves the terminal to someone else, such as a login prompt.
			text := status()
			line := fmt.Sprintf("%s (%s)", render.Sanitize(text), time.Since(began).Truncate(time.Second))
			switch {
			case text == "":
			case onScreen:
				_, _ = io.WriteString(e.errOut, erase+line)
				wait, drawn = progressOnScreen, true
			default:
				e.remark("%s", line)
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
	}
}
