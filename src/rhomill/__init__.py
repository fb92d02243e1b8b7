"""GPU and cluster cryptanalysis. The command line is the only public interface."""
