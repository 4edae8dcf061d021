"""Work on a Dask cluster. Only `client`, `worker` and the local cluster's own process import Dask."""
