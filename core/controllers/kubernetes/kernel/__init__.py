"""The compiled HPA and KEDA. Metrics and targets are whole thousandths, held in doubles."""
