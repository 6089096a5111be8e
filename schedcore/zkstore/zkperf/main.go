// Zkperf times one LoadState, the part of a failover that grows with the number
// of applications. It stores sample applications, loads them and removes them.
//
//	go run ./schedcore/zkstore/zkperf -appSize 1000 -appAttemptSize 10
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/patchbench/patchbench/schedcore/zkstore"
	"github.com/patchbench/patchbench/schedcore/zkstore/internal/sample"
	"github.com/patchbench/patchbench/schedcore/zkstore/zklocal"
)

const connectTimeout = 30 * time.Second

type options struct {
	apps, attempts int
	servers, znode string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "zkperf:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	o, err := parse(args, out)
	if err != nil {
		return err
	}
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if o.servers == "" {
		server, startErr := zklocal.Start(connecting)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, server.Stop()) }()
		o.servers = server.Address
	}
	store, err := zkstore.Dial(connecting, o.servers, o.znode)
	if err != nil {
		return err
	}
	defer store.Close()
	elapsed, err := measure(ctx, store, o)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Loaded %d applications of %d attempts in %d ms\n", o.apps, o.attempts, elapsed.Milliseconds())
	return err
}

func parse(args []string, usage io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("zkperf", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.IntVar(&o.apps, "appSize", 1000, "applications")
	flags.IntVar(&o.attempts, "appAttemptSize", 10, "attempts of each application")
	flags.StringVar(&o.servers, "hostPort", "", "an existing ZooKeeper (default: start one)")
	flags.StringVar(&o.znode, "workingZnode", "/Test", "parent znode of the store")
	flags.VisitAll(func(f *flag.Flag) { // Hadoop's utility takes its options in any case
		for i, arg := range args {
			if strings.EqualFold(arg, "-"+f.Name) {
				args[i] = "-" + f.Name
			}
		}
	})
	switch err := flags.Parse(args); {
	case err != nil:
		return o, err
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.apps < 0 || o.attempts < 0:
		return o, errors.New("-appSize and -appAttemptSize cannot be negative")
	}
	return o, nil
}

func measure(ctx context.Context, store *zkstore.Store, o options) (elapsed time.Duration, err error) {
	// Activating a store that is in use would depose its scheduler.
	if existing, err := store.LoadState(); err != nil {
		return 0, err
	} else if len(existing) > 0 {
		return 0, fmt.Errorf("%s already holds applications: choose another -workingZnode", o.znode)
	}
	if _, err := store.Activate(); err != nil {
		return 0, err
	}
	begun := 0
	defer func() { err = errors.Join(err, remove(store, begun)) }()
	for index := range o.apps {
		begun++
		if err := errors.Join(sample.Save(store, index, o.attempts), ctx.Err()); err != nil {
			return 0, err
		}
	}
	start := time.Now()
	loaded, err := store.LoadState()
	if elapsed = time.Since(start); err != nil {
		return 0, err
	}
	return elapsed, sample.Check(loaded, o.apps, o.attempts)
}

func remove(store *zkstore.Store, apps int) error {
	for index := range apps {
		if err := store.RemoveApp(sample.ID(index)); err != nil {
			return err
		}
	}
	return nil
}
