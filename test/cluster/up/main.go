// Up runs a cluster until it is interrupted, and writes a configuration with which `chute dev` uses it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/cluster"
)

const instructions = `The cluster is ready. It has a plain node, two with 8 L4 GPUs each (one on Spot) and a v5e-16 slice.
The nodes are simulated: a pod ignores its image, and runs its command on this machine, as you.

  Use it:   bin/chute dev --dir %[1]s --config %[2]s
  Inspect:  .tools/kubernetes/bin/kubectl --kubeconfig %[3]s get jobs,pods

Press Ctrl-C to stop it. Nothing in it is kept.
`

func main() {
	dir := flag.String("dir", dev.DefaultDir, "the data folder of `chute dev`, whose buckets the pods mount")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *dir)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dir string) (err error) {
	c, err := cluster.Start(ctx, cluster.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	access, err := c.Namespace(ctx, "jobs")
	if err != nil {
		return err
	}
	c.UseDev(access.Namespace, dir)
	// A job keeps its kubeconfig's path, so that stays the same for the next cluster.
	config, kubeconfig := filepath.Join(dir, "cluster.yaml"), filepath.Join(dir, "kubeconfig")
	if err := c.AddNode(ctx, cluster.Node{Name: "general"}); err != nil {
		return err
	}
	if err := c.AddAcceleratorNodes(ctx); err != nil {
		return err
	}
	if err := os.Rename(access.Kubeconfig, kubeconfig); err != nil {
		return err
	}
	access.Kubeconfig = filepath.Base(kubeconfig)
	targets := "targets:\n" + access.Target("cluster") + "  - name: local\n    batch: {region: us-central1}\n"
	if err := os.WriteFile(config, []byte(targets), 0o600); err != nil {
		return err
	}
	fmt.Printf(instructions, dir, config, kubeconfig)
	<-ctx.Done()
	return nil
}
