package cli

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/saggar-build/saggar/internal/build/cudasetup"
	"github.com/saggar-build/saggar/internal/build/runner"
)

func newCUDASetup() *cobra.Command {
	here := "."
	return &cobra.Command{
		Use:   "cuda",
		Short: "Say how the torch that standard input describes is to build CUDA extensions",
		RunE: withDrivers(&here, func(cmd *cobra.Command, session *runner.Session) error {
			var torch cudasetup.Torch
			if err := json.NewDecoder(os.Stdin).Decode(&torch); err != nil {
				return err
			}
			answer := struct {
				cudasetup.Setup
				// GPUs changes with the setting cuda_archs, and is empty without it.
				GPUs string `json:"gpus"`
			}{Setup: cudasetup.For(cmd.Context(), torch, session.Drivers(), os.Environ())}
			if chosen := session.Settings.CUDAArchs; chosen.IsSet() {
				answer.GPUs = fmt.Sprint(chosen)
			}
			return json.NewEncoder(os.Stdout).Encode(answer)
		}),
	}
}
