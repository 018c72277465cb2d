# glmnet's side of bench.paths: Rscript path_glmnet.R FOLDER TOLERANCE
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
setwd(arguments[1])
read <- function(name, kind = "double") readBin(name, kind, file.size(name) / 4)
y <- read("y")
X <- if (file.exists("indptr")) {
  indptr <- read("indptr", "integer")
  sparseMatrix(read("indices", "integer"), p = indptr, x = read("data"), index1 = FALSE,
               dims = c(length(y), length(indptr) - 1))
} else matrix(read("data"), length(y))
lambdas <- read("lambdas")
best <- Inf
for (round in 1:3) {
  start <- Sys.time()
  fit <- glmnet(X, y, "binomial", lambda = lambdas, standardize = FALSE,
                thresh = as.numeric(arguments[2]), maxit = 1e7)
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
  if (best > 2) break
}
writeBin(as.vector(as.matrix(coef(fit))), "result")
cat(best, "\n")
