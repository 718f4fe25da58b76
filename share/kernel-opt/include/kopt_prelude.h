// The main file from which kernel-cc precompiles what comes before every CUDA
// source. It is empty, since the command line includes all of that.
